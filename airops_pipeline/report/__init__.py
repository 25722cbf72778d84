"""What people read: the status and the HTML report."""
