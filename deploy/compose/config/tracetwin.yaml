database: postgresql://tracetwin@postgres/tracetwin  # The password comes from PGPASSWORD.
listen: 0.0.0.0:8470
public_url: http://localhost:8470
auth: {token: "${TRACETWIN_TOKEN}"}
sources:
  - name: agent
    type: langfuse
    suite: suite.yaml
# slack: {webhook_url: "${SLACK_WEBHOOK_URL}"}
