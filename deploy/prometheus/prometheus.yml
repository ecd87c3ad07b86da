global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

scrape_configs:
  # The rules expect "tracetwin" in the job's name.
  - job_name: tracetwin
    static_configs:
      - targets: ["tracetwin:8470"]
