# What the frames of a trace hold once they are decompressed. container.h describes the frames.
# Fields are only ever added. Text from outside is Data, since it need not be UTF-8.
@0xd3b5a7c41e9f6a21;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("clrepro::schema");

struct Batch {
  # Whole entries, column by column. Columns hold no pointers, so repeated calls compress to a few bytes.

  entries @0 :List(Entry);
  tags @1 :List(Tag);        # The entries' tokens, in order. A token is a tag and a number.
  numbers @2 :List(UInt64);  # As many as there are tags.
  bytes @3 :Data;            # What the `bytes` and `blob` tokens consume, in order.
}

struct Entry {
  kind @0 :EntryKind;
  function @1 :UInt16;  # Of `enter`: the row in format/opencl/functions.def, or from 1024 on in format/cuda/.
  thread @2 :UInt32;
  status @3 :Int32;     # Of `leave`: the OpenCL status. Of `callbackBegin`: the event's status.
                         # Of `enter`: which of the metadata's call sites made it, from 1; or 0.
  tokens @4 :UInt32;    # How many are this entry's.
}

enum EntryKind {
  enter @0;          # A value for each parameter of the row, then one for the result.
  leave @1;          # Ends the thread's innermost call. Pairs of a `slot` and the value that replaces it.
  callbackBegin @2;  # A `callback`, and `bytes` with the message.
  callbackEnd @3;    # No tokens.
  hostWrite @4;      # A `host` with contents.
  readback @5;       # A `number` for the call, a `number` for whether the chunks were kept, a `host`.
}

enum Tag {
  # A value is one token, and then the values that it names.

  null @0;
  number @1;
  handle @2;    # The number is an object's id.
  invalid @3;   # The number is the address. Then a `number`: whether its first byte was readable.
  out @4;
  callback @5;  # The number is its id.
  bytes @6;     # Consumes that many bytes.
  blob @7;      # The number is the size. Consumes an XXH3-128 hash, low half first, for each 64 KiB.
  host @8;      # The number is a block's id. Then eight `number`s (offset, address, start, width, rows, row
                # pitch, slices, slice pitch) and the contents: `null`, `bytes` or `blob`.
  list @9;      # Then that many values.
  slot @10;     # Only in `leave`: a parameter's position, or one past the last for the result.
  room @11;     # Before a `host` that is longer than its allocation: how many bytes that had from there on.
}

struct Metadata {
  # The last one in the file holds. format/metadata.h and format/outcome.h explain the fields.

  toolVersion @0 :Data;
  distribution @1 :Data;
  kernel @2 :Data;
  kernelCommandLine @3 :Data;
  cpu @4 :Data;
  gpus @5 :List(Data);
  application @6 :Data;
  environment @7 :List(Data);  # NAME=value
  stackLimit @8 :UInt64;
  devices @9 :List(Device);
  gaps @10 :List(Data);  # Their texts. `gapFacts` has the rest.
  errors @11 :List(FailedCall);
  reduction @12 :Reduction;
  totals @13 :Totals;    # Only in a closing frame.
  outcome @14 :Outcome;
  memoryLimit @15 :UInt64;
  callSites @16 :List(List(Outcome.Caller));
  suite @17 :Suite;      # Only in a closing frame.
  api @18 :Api;
  windows @19 :Bool;     # Else Linux.
  narrow @20 :Bool;      # The application's pointers had 32 bits, and so has a handle that is a kernel's argument.
  displayTimeout @21 :Data;
  libraries @22 :List(Data);
  restores @23 :List(CallRange);
  exitCode @24 :Int32;
  gapFacts @25 :List(Gap);
  hasTypedFacts @26 :Bool;  # Without it, texts stand for the gaps' facts and for the outcome's last five fields.
  rank @27 :UInt32;
  ranks @28 :UInt32;        # Zero unless a launcher started the process as one of several.

  struct Gap {
    call @0 :List(UInt64);  # One number, or none.
    kind @1 :Kind;
    isCallUnknown @2 :Bool;
    enum Kind { other @0; cachedBinary @1; binary @2; lostRecording @3; }
  }

  struct CallRange {
    first @0 :UInt64;
    end @1 :UInt64;
  }

  enum Api { opencl @0; cuda @1; }
}

struct Suite {
  processTest @0 :Data;
  tests @1 :List(TestStart);
  caught @2 :List(CaughtFailure);
  overflowed @3 :Bool;

  struct TestStart {
    call @0 :UInt64;
    name @1 :Data;
  }

  struct CaughtFailure {
    outcome @0 :Outcome;
    test @1 :Data;
  }
}

struct Device {
  platform @0 :UInt64;
  device @1 :UInt64;
  texts @2 :List(Data);  # Platform name and version; name, vendor, version, driver version, library, extensions, limits.
  type @3 :UInt64;
  used @4 :Bool;
}

struct FailedCall {
  call @0 :UInt64;
  function @1 :Data;
  status @2 :Int32;
}

struct Totals {
  calls @0 :UInt64;
  launches @1 :UInt64;
  sourceBytes @2 :UInt64;
  dataBytes @3 :UInt64;
}

struct Reduction {
  history @0 :List(Milestone);
  checks @1 :List(Data);
  runs @2 :UInt32;
  failures @3 :UInt32;
  threads @4 :Bool;
  anonymized @5 :Bool;
  originalCode @6 :Data;

  struct Milestone {
    seconds @0 :Float64;
    pass @1 :Data;
    totals @2 :Totals;
  }
}

struct Outcome {
  kind @0 :Kind;
  signal @1 :Int32;
  code @2 :Int32;
  signatureFunction @3 :Data;
  kernel @4 :Data;
  text @5 :Data;
  module @6 :Data;
  place @7 :Data;
  callers @8 :Data;
  call @9 :List(UInt64);  # This and the next two lists hold one number, or none.
  launch @10 :List(UInt64);
  faultAddress @11 :List(UInt64);
  function @12 :Data;
  site @13 :Site;
  guard @14 :GuardHit;
  stacks @15 :List(Stack);
  detail @16 :Data;
  argument @17 :List(UInt64);  # These three hold one number, or none.
  offset @18 :List(UInt64);
  element @19 :List(UInt64);
  caller @20 :Caller;
  callerLaunched @21 :Bool;
  callState @22 :CallState;
  symptom @23 :Symptom;
  api @24 :Metadata.Api;
  kernelLine @25 :Caller;
  checkerFaults @26 :UInt32;
  reference @27 :Data;

  enum Kind { ok @0; crash @1; hang @2; apiError @3; buildError @4; outOfBounds @5; wrongResult @6; cutOff @7;
              notFinite @8; invalid @9; unstable @10; }
  enum Symptom { none @0; stackOverflow @1; heapCorruption @2; deviceFault @3; inCompiler @4; kernelAssertion @5;
                 scriptAccepts @6; machineFroze @7; }
  enum CallState { unknown @0; open @1; returned @2; }
  enum Site { unknown @0; inCall @1; driverThread @2; application @3; }

  struct Caller {
    file @0 :Data;
    line @1 :UInt32;
    function @2 :Data;
    stack @3 :List(Caller);  # These have none of their own.
    module @4 :Data;
  }

  struct GuardHit {
    argument @0 :UInt32;
    offset @1 :Int64;
  }

  struct Stack {
    thread @0 :Data;
    frames @1 :List(Frame);
  }

  struct Frame {
    module @0 :Data;
    offset @1 :UInt64;
    symbol @2 :Data;
    lines @3 :List(Caller);
    landmark @4 :Data;
  }
}
