"""Data generators and notebook-specific plots, kept here so that the cells stay short."""
