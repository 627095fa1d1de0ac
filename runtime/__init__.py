"""What any agent workflow needs: a tool gateway, approvals and faults. Nothing here knows of markets."""
