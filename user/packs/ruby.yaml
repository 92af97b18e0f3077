# CRuby, built with its markers as Debian's and Fedora's are.
runtime: ruby
applies: {symbol: ruby_init}

groups:
  - name: ruby.gc
    description: The garbage collector
    metrics:
      - name: ruby_gc_mark
        description: Collections, with the pause in which each marks
        restart: replace
        gc: {start: usdt:ruby:gc__mark__begin, stop: usdt:ruby:gc__mark__end}
      - name: ruby_gc_sweep
        description: Steps of sweeping, which is spread between allocations
        restart: replace
        start: usdt:ruby:gc__sweep__begin
        stop: usdt:ruby:gc__sweep__end

  - name: ruby.methods
    description: Ruby methods (slow; for `utally profile --group ruby.methods`)
    enabled: false
    metrics:
      - name: ruby_methods
        named: &method [str(arg0), str(arg1)]
        method:
          start: usdt:ruby:method__entry
          stop: {probe: "usdt:ruby:method__return", named: *method}
        if_silent: >-
          Ruby fires its method markers only while the program has a TracePoint enabled. Have it run
          TracePoint.new(:call, :return) {}.enable; without that, `utally stat` still shows GC.
