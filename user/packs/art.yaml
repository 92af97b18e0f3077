# The Android runtime. These probes resolve in ART 11, but have not been checked in a running one.
runtime: art
applies: {module: libart}

groups:
  - name: art.classes
    description: Class loading
    metrics:
      - name: ClassVerificationTotalTime
        description: Time spent verifying classes
        count: libart:art::ClassLinker::VerifyClass
        add: duration

  - name: art.jit
    description: The just-in-time compiler
    metrics:
      - name: JitMethodCompileTime
        description: Time to compile one method
        time: libart:art::jit::Jit::CompileMethod
        buckets: "15:0:1000000"
        unit: us

  - name: art.gc
    description: The garbage collector
    metrics:
      - name: art_gc_pauses
        description: Pauses, as the collector timed them
        gc: libart:art::gc::collector::GarbageCollector::RegisterPause
        value: arg1
      - name: art_gc_time
        description: Whole collections, most of which runs beside the program
        time: libart:art::gc::Heap::CollectGarbageInternal
        by: {type: {value: (u32)arg1, names: [none, sticky, partial, full]}}
