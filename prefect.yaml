# Deployments for a Prefect server and work pool of your own: `prefect deploy --all`, from this folder.
# docs/operating.md has the steps. On a single machine, `ebcost serve` does all of this without the file.
name: ebcost

deployments:
  # One entry for each site, each with its own name. There is no concurrency limit on purpose: runs of one site
  # queue on the site's lock, which, unlike a slot on the server, is freed at once when a run is killed.
  - name: daily
    entrypoint: flows/daily.py:daily
    parameters:
      site: ebcost-demo # the site's folder on the worker: absolute, or relative to this folder
    schedules:
      - cron: "0 6 * * *"
        timezone: UTC
    work_pool:
      name: ebcost

  # On demand: prefect deployment run sweep/sweep -p grid=GRID.toml -p out=FILE.parquet
  - name: sweep
    entrypoint: flows/sweep.py:sweep
    work_pool:
      name: ebcost
