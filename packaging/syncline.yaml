# The job file of the service. After a change: systemctl reload syncline
server:
  state: /var/lib/syncline/state.db

# jobs:
#   replica:
#     source: postgres://reader@db/shop
#     target: /var/lib/syncline/replica.db
#     every: 5m
