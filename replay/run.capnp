# A run's options and result, and what the runner and a player say to each other.
# replay/run.h and replay/protocol.h explain the fields. Times are in seconds.
@0xc1f4e8a29b7d5306;

using Cxx = import "/capnp/c++.capnp";
using Trace = import "/format/trace.capnp";
$Cxx.namespace("clrepro::schema");

struct RunOptions {
  device @0 :Data;
  reference @1 :Data;
  timeout @2 :Float64;
  timeLimit @3 :Float64;
  environment @4 :List(Variable);
  fill @5 :UInt8;
  observe @6 :UInt64;
  threads @7 :Bool;
  guard @8 :Bool;
  gdb @10 :Bool;
  showOutput @11 :Bool;
  warm @12 :Bool;
  keepContext @13 :Bool;
  verify @14 :Bool;
  strict @15 :Bool;
  finishEach @16 :Bool;
  buildAhead @17 :Bool;
  nan @18 :Bool;
  hashLaunches @19 :Bool;
  memory @20 :List(MemoryRequest);
  breakAt @21 :List(UInt64);  # One number, or none.
  check @22 :Bool;
  sanitizer @23 :UInt8;
  unoptimized @9 :Bool;
  firstCall @24 :UInt64;
  lastCall @25 :UInt64;
  kernel @26 :Data;
  accessPlan @27 :Data;

  struct MemoryRequest {
    beforeCall @0 :UInt64;
    object @1 :UInt64;
    offset @2 :UInt64;
    size @3 :UInt64;
  }

  struct Variable {
    name @0 :Data;
    value @1 :Data;
  }
}

struct Run {
  outcome @0 :Trace.Outcome;
  device @1 :Trace.Device;
  obstacle @2 :Data;
  exitCode @3 :UInt8;
  adaptations @4 :List(Data);
  reads @5 :ReadChecks;
  output @6 :Data;
  fresh @7 :Bool;
  frozen @8 :Bool;
  seconds @9 :Float64;
  longestWait @10 :Float64;
  observed @11 :Data;
  unchecked @12 :List(Data);
  skippedLaunches @13 :Bool;
  suspicions @14 :List(Data);
  limits @15 :List(Data);

  struct ReadChecks {
    checked @0 :UInt64;
    mismatches @1 :UInt64;
    firstMismatch @2 :List(UInt64);  # One number, or none.
    neverWritten @3 :UInt64;
    rounded @4 :UInt64;
    unstable @5 :UInt64;
  }
}

struct PlayerJob {
  options @0 :RunOptions;
  trace @1 :Data;
  data @2 :List(Data);
  observed @3 :Data;
  syncLog @4 :Data;
  folder @5 :Data;
  refusesCpu @6 :Bool;
}

struct PlayerNote {
  union {
    hello @0 :Int32;
    device :group {
      index @1 :Data;
      description @2 :Trace.Device;
    }
    adapted @3 :Data;
    obstacle @4 :Data;
    badLuck @20 :Data;  # An obstacle that another process may not meet.
    error :group {
      message @5 :Data;
      exitCode @6 :UInt8;
    }
    outcome @7 :Trace.Outcome;
    mismatch :group {
      call @8 :UInt64;
      chunks @9 :List(Chunk);
      number @11 :UInt64;
      elementSize @12 :UInt8;
      elementSort @13 :UInt8;
      sentence @14 :Data;
    }
    done @10 :Bool;
    needsConsent @21 :Void;
    unchecked @15 :Data;
    accessLog @22 :Data;
    memory :group {
      call @16 :UInt64;
      object @17 :UInt64;
      hash @18 :UInt64;
      bytes @19 :Data;
    }
  }

  struct Chunk {
    offset @0 :UInt64;
    hash @1 :UInt64;
    hashWithoutFills @2 :UInt64;
    seen @3 :Data;
    expected @4 :Data;
  }
}
