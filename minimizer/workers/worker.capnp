# What the minimizer and a worker say to each other, and what the journal holds.
# protocol.h and ../journal.h explain the fields; framing.h says how messages follow each other.
@0xe7a90c5d38b2f614;

using Cxx = import "/capnp/c++.capnp";
using Replay = import "/replay/run.capnp";
$Cxx.namespace("clrepro::schema");

struct WorkerOrder {
  union {
    chunk @0 :Data;
    job :group {
      options @1 :Replay.RunOptions;
      trace @2 :Data;
    }
  }
}

struct WorkerReply {
  union {
    alive @0 :Void;
    run @1 :Replay.Run;
  }
}

struct JournalRecord {
  key @0 :Data;  # Of the question; in the first record, the identity of the search.
  union {
    identity @1 :Void;
    begin @2 :Data;  # The boot in which the run began.
    abandon @3 :Void;
    run @4 :Replay.Run;
    simulation @5 :Simulation;
    diagnostics @6 :List(Diagnostic);
  }

  struct Simulation {
    finished @0 :Bool;
    reason @1 :Data;
    seconds @2 :Float64;
    faults @3 :List(Fault);
  }

  struct Fault {
    kind @0 :UInt8;  # A FindingKind.
    isWrite @1 :Bool;
    isFar @2 :Bool;
    places @3 :UInt32;
    isLocal @4 :Bool;
    isFirstAccess @5 :Bool;
    place @6 :UInt64;
  }

  struct Diagnostic {
    warning @0 :Data;  # Its name; empty for an error.
    undefined @1 :Bool;
    count @2 :UInt32;
  }
}
