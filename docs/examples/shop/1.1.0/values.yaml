replicas: 2
# Makes the account of the migration before its Job.
accountFirst: false
