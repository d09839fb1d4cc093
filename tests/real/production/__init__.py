"""One booted cluster with the settings that a production site would have."""
