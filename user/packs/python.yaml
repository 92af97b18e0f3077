# CPython. Debian's and Fedora's builds have the markers; others may still have the symbols.
runtime: python
applies: {symbol: Py_Initialize}

groups:
  - name: python.gc
    description: The cycle collector
    metrics:
      - name: python_gc_pauses
        description: Collections
        by: {generation: {names: {-1: automatic}}} # 3.13 chooses it after the function's entry
        restart: replace
        gc:
          start:
            first_of:
              - {probe: usdt:python:gc__start, by: {generation: arg0}}
              - {probe: gc_collect_main, by: {generation: (s32)arg1}}
          stop:
            first_of: [usdt:python:gc__done, {probe: gc_collect_main, at: return}]
      - name: python_gc_collected
        description: Unreachable objects found
        unit: objects
        count:
          first_of:
            - {probe: usdt:python:gc__done, add: arg0}
            - {probe: gc_collect_main, add: retval}

  - name: python.imports
    description: Imports of modules that were not yet loaded
    metrics:
      - name: python_import_time
        description: Time to find and run a module, with those that it imports
        start: usdt:python:import__find__load__start
        stop: usdt:python:import__find__load__done
        by: {module: str(arg0)}

  - name: python.calls
    description: Calls of Python functions (slow)
    enabled: false
    metrics:
      - name: python_calls
        description: Returns and yields
        count: usdt:python:function__return
        by: {function: str(arg1), file: str(arg0)}

  - name: python.methods
    description: Python functions, up to CPython 3.10 (slow; for `utally profile --group python.methods`)
    enabled: false
    metrics:
      - name: python_methods
        if:
          symbol: PyFrame_BlockPop # removed in 3.11
          reason: >-
            from 3.11 CPython calls one Python function from another without firing function__entry,
            so calls cannot be timed; `utally stat --group python.calls` counts them exactly
        named: &method [str(arg0), str(arg1)]
        method:
          start: usdt:python:function__entry
          stop: {probe: "usdt:python:function__return", named: *method}
