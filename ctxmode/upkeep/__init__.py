"""Looking after the stores: retention, forgetting, and news of damage."""
