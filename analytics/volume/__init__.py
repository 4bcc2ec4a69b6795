"""Post volume against a weekly baseline, with surge, drop and gap detection."""
