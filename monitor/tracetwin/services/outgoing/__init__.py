"""What leaves the daemon through the outbox: alerts, and verdicts written back to vendors."""
