"""What is remembered: one kind of item and one store, under the history of chats and each memory toolset."""
