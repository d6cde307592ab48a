"""Play recorded chats through the hooks, to tell what ctxmode would have done to their bill."""
