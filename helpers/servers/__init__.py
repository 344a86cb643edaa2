"""Starting and stopping part three's servers. What they serve is in the lessons."""
