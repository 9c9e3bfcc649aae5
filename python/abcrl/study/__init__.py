"""The blind rating study: its clips, its page and the analysis of its ratings."""
