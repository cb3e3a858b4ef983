"""Times Syncline beside its peers and the servers' own floor."""
