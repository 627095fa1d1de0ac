"""What runs in the app's own process. That process plays the app once and ends, so nothing here is ever unpatched."""
