package report

import (
	"time"

	"corewalk/internal/model"
)

// Stacks is the answer of the stacks command.
type Stacks struct {
	Header
	Target    Target     `json:"target"`
	Threads   []Thread   `json:"threads"`
	Deadlocks []Deadlock `json:"deadlocks,omitempty"`
	// Notes say, once each, what would have kept more values.
	Notes []string `json:"notes,omitempty"`
	// Time is when the stacks were as shown, or zero. TimeFromFile says that it is only a core file's date.
	Time         time.Time `json:"-"`
	TimeFromFile bool      `json:"-"`
}

// Triage is the answer of the triage command.
type Triage struct {
	Header
	Target Target `json:"target"`
	// Resident is the bytes of the process that were in RAM. A core has it only if corewalk captured it.
	Resident int64 `json:"resident,omitempty"`
	// OutsideHeap is set if most of the memory is outside the heap, though that is no finding.
	OutsideHeap *OutsideHeap `json:"outside_heap,omitempty"`
	Verdict     Verdict      `json:"verdict"`
	// Findings say what else is wrong, the gravest first.
	Findings  []Finding  `json:"findings,omitempty"`
	Program   *Program   `json:"program,omitempty"`
	Threads   []Thread   `json:"threads"`
	Deadlocks []Deadlock `json:"deadlocks,omitempty"`
	// Reachable and Suspects are set for a heap dump. They are those of heap leaks, with only the first few suspects.
	Reachable *Amount   `json:"reachable,omitempty"`
	Suspects  []Suspect `json:"suspects,omitempty"`
	// Problems are the faults in the metadata of the verdict's subject.
	Problems []Problem `json:"problems,omitempty"`
}

// Verdict says what happened.
type Verdict struct {
	Kind    model.VerdictKind `json:"kind"`
	Summary string            `json:"summary"`
	Health  model.Health      `json:"health"`
	Cause   model.Cause       `json:"cause,omitempty"`
	// Signature is equal for two crashes that have one bug, across runs and releases of the runtime, in a core and in a log.
	Signature string `json:"signature,omitempty"`
	// Signal is the first fault, and not the abort that followed it.
	Signal string `json:"signal,omitempty"`
	// Address is the one that the faulting instruction tried to use.
	Address *Addr `json:"address,omitempty"`
	// Access is "read", "write" or "execute".
	Access string `json:"access,omitempty"`
	// Instruction is the one that the CPU refused.
	Instruction *IllegalInstruction `json:"instruction,omitempty"`
	// Chunk is the damage that was found in malloc's memory.
	Chunk *ChunkDamage `json:"chunk,omitempty"`
	// FaultIn says whose instruction faulted, such as "in native code called from managed code".
	FaultIn string `json:"fault_in,omitempty"`
	// Notes has a line for each further fault, in a handler or on another thread, and says why the runtime wrote no report.
	Notes []string `json:"notes,omitempty"`
	// TID is that of the thread at fault.
	TID int `json:"tid,omitempty"`
	// Assertion is the text of a failed assertion or fatal error, or an exception's type and message.
	Assertion string `json:"assertion,omitempty"`
	// Subject is the method that the runtime was compiling or loading.
	Subject string `json:"subject,omitempty"`
	// Thrown holds the frames that an exception came through, if they are no longer on the stack.
	Thrown []Frame `json:"thrown,omitempty"`
	// Stopped says that a signal, such as SIGSTOP, keeps the live process from running.
	Stopped bool `json:"stopped,omitempty"`
	// Sender is the other process whose signal ended one that had not crashed.
	Sender *Sender `json:"sender,omitempty"`
	// HeldUp names a thread or two that the summary remarks on, if there is no finding.
	HeldUp []ThreadRef `json:"held_up,omitempty"`
	// Abandoned lists the locks that threads wait for with no time limit, and whose owners have ended.
	Abandoned []AbandonedLock `json:"abandoned,omitempty"`
}

// IllegalInstruction is an instruction that the CPU refused.
type IllegalInstruction struct {
	// Text is in GNU's syntax. It is left out for an instruction whose name is not known, as are all of AVX.
	Text string `json:"text,omitempty"`
	// Bytes is in hex, such as "0f 0b".
	Bytes string `json:"bytes"`
	// Kind is "trap", "extension" or "data", if the bytes tell.
	Kind string `json:"kind,omitempty"`
	// Extension is the part of the instruction set that it belongs to, such as "AVX-512".
	Extension string `json:"extension,omitempty"`
}

// Finding is one thing that is wrong.
type Finding struct {
	Kind    model.FindingKind `json:"kind"`
	Summary string            `json:"summary"`
	// Evidence has a line for each further fact that it rests on.
	Evidence []string `json:"evidence,omitempty"`
	// Threads names those that it is about, and IDs has their ids, or zero for one that is not managed.
	Threads []string `json:"threads"`
	IDs     []int64  `json:"ids,omitempty"`
	// Culprits are the threads whose stacks show the cause.
	Culprits []ThreadRef `json:"culprits,omitempty"`
	// Frame is the application's own call in the first of those, if it has one.
	Frame *Frame `json:"frame,omitempty"`
	// Next is the step to take. The word TARGET in it stands for the target.
	Next string `json:"next"`
}

// AbandonedLock is a lock that a thread held when it ended.
type AbandonedLock struct {
	LockID
	Owner ThreadRef `json:"owner"`
	// Blocked counts the threads that wait for it with no time limit.
	Blocked int `json:"blocked"`
}

// Sender is a process that sent a signal.
type Sender struct {
	// PID is zero for a process outside the target's container.
	PID int `json:"pid"`
	UID int `json:"uid"`
	// Signal is the one that it sent.
	Signal string `json:"signal,omitempty"`
}

// Page is all that the report command shows. It is not printed as JSON.
type Page struct {
	// Triage holds the gaps of the whole page.
	Triage *Triage
	Locks  []Lock
	// Modules is empty for a heap dump.
	Modules *Modules
	// Classes and Leaks are set if the heap was asked for, and could be read.
	Classes []ClassCount
	Leaks   *HeapLeaks
	// Time is when the process was as shown, or zero if nothing in the target tells.
	Time time.Time
}

// Head implements Answer.
func (p *Page) Head() *Header { return &p.Triage.Header }
