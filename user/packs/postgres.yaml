# PostgreSQL, built with --enable-dtrace. Attach to the postmaster, and its backends are followed.
# An error jumps past the closing marker, so each span gives way to the next.
runtime: postgres
applies: {symbol: PostmasterMain}

groups:
  - name: postgres.queries
    description: Statements, over all backends
    metrics:
      - name: postgres_query_time
        description: A simple query from its arrival to its end (not prepared statements)
        start: usdt:postgresql:query__start
        stop: usdt:postgresql:query__done
        restart: replace
      - name: postgres_plan_time
        description: Planning
        start: usdt:postgresql:query__plan__start
        stop: usdt:postgresql:query__plan__done
        restart: replace
      - name: postgres_execute_time
        description: Execution, of prepared statements too
        time: PortalRun # the query__execute markers fire twice for a statement that writes

  - name: postgres.transactions
    description: Transactions
    metrics:
      - name: postgres_transactions
        description: From the start to the commit or the abort
        start: usdt:postgresql:transaction__start
        stop:
          - {probe: usdt:postgresql:transaction__commit, by: {outcome: '"commit"'}}
          - {probe: usdt:postgresql:transaction__abort, by: {outcome: '"abort"'}}
        restart: replace

  - name: postgres.locks
    description: Waits for locks
    metrics:
      - name: postgres_lock_waits
        description: Waits for a heavyweight lock, by the mode asked for
        start: usdt:postgresql:lock__wait__start
        stop: usdt:postgresql:lock__wait__done
        restart: replace
        by:
          mode:
            value: arg5
            names: [NoLock, AccessShare, RowShare, RowExclusive, ShareUpdateExclusive, Share,
                    ShareRowExclusive, Exclusive, AccessExclusive]
      - name: postgres_lwlock_waits
        description: Waits for a lightweight lock
        start: usdt:postgresql:lwlock__wait__start
        stop: usdt:postgresql:lwlock__wait__done
        restart: replace
        by: {lock: str(arg0)}
      - name: postgres_deadlocks
        description: Deadlocks found
        count: usdt:postgresql:deadlock__found
