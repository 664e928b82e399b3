- id: paddle-migrate-check
  name: paddle-migrate (check)
  description: Fail if a file still uses Paddle 1.x.
  entry: paddle-migrate --check --force-exclude
  language: python
  types_or: [python, jupyter]
  require_serial: true
- id: paddle-migrate
  name: paddle-migrate
  description: Rewrite Paddle 1.x code for Paddle 2.6.
  entry: paddle-migrate --force-exclude
  language: python
  types_or: [python, jupyter]
  require_serial: true
