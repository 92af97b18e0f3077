# An example of scraping utally on many hosts.

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: utally
    scrape_interval: 15s
    static_configs:
      - targets:
          - db1.example.com:9758
          - db2.example.com:9758
