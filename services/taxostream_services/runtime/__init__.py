"""What the services share: logs, stopping, metrics, health and the serving model."""
