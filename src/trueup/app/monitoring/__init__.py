"""Whether anything is wrong, for the dashboard, the metrics and the webhook."""
