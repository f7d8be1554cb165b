package sdb

// EventKind is a kind of thing that happens in the program.
type EventKind byte

// The events that can be asked for. The first two come unasked.
const (
	VMStart      EventKind = 0
	VMDeath      EventKind = 1
	ThreadDeath  EventKind = 3
	AssemblyLoad EventKind = 8
	Breakpoint   EventKind = 10
	Step         EventKind = 11
	TypeLoad     EventKind = 12
	Exception    EventKind = 13
	KeepAlive    EventKind = 14
	UserBreak    EventKind = 15
)

// Event answers one request. Its kind says which of the later fields is set.
type Event struct {
	Kind    EventKind
	Request RequestID
	Thread  ObjectID

	Domain    DomainID
	Assembly  AssemblyID
	Type      TypeID
	Method    MethodID
	Exception ObjectID
	ExitCode  int
	// Offset is the IL offset where Mono noticed a step by single-stepping, and otherwise zero.
	Offset int
}

// EventSet is one happening, with an Event for each request that it matched. It is never empty.
type EventSet struct {
	// Suspended says that the program waits for one Resume on this set's account.
	Suspended bool
	Events    []Event
}

const suspendNone, suspendAll = 0, 2

func decodeEvents(body []byte) (EventSet, error) {
	r := &reader{data: body}
	set := EventSet{Suspended: r.byte() != suspendNone}
	for range r.count(9) {
		set.Events = append(set.Events, r.event())
	}
	if len(set.Events) == 0 {
		r.failf("an empty set of events")
	}
	return set, r.end()
}

func (r *reader) event() Event {
	e := Event{Kind: EventKind(r.byte()), Request: RequestID(r.int()), Thread: ObjectID(r.int())}
	switch e.Kind {
	case ThreadDeath, KeepAlive, UserBreak:
	case VMStart:
		e.Domain = DomainID(r.int())
	case VMDeath:
		e.ExitCode = r.int()
	case AssemblyLoad:
		e.Assembly = AssemblyID(r.int())
	case Breakpoint, Step:
		e.Method, e.Offset = MethodID(r.int()), int(r.long())
	case TypeLoad:
		e.Type = TypeID(r.int())
	case Exception:
		e.Exception = ObjectID(r.int())
	default:
		r.failf("an event of kind %d", e.Kind)
	}
	return e
}

// A Filter narrows a request.
type Filter struct{ encoded args }

// EntryOffset is the place before a method's first instruction. Mono can stop there even in a
// method that has no source lines.
const EntryOffset = -1

// At places a Breakpoint. In a generic definition it holds for every instance, and it holds in every AppDomain.
func At(method MethodID, offset int) Filter {
	return Filter{args{7}.int(int(method)).long(offset)}
}

// Thrown narrows Exception to those that will be caught, or else to those that won't.
func Thrown(caught bool) Filter {
	const anyType, withSubclasses = 0, true
	return Filter{args{8}.int(anyType).flag(caught).flag(!caught).flag(withSubclasses)}
}

// Depth says how a step treats calls.
type Depth int

// The depths of a step.
const (
	Into Depth = iota
	Over
	Out
)

// ToNextLine describes a Step. It passes over static constructors, and methods marked DebuggerHidden
// or DebuggerStepThrough.
func ToNextLine(thread ObjectID, depth Depth) Filter {
	const byLine, passOver = 1, 1 | 2 | 4
	return Filter{args{10}.int(int(thread)).int(byLine).int(int(depth)).int(passOver)}
}

// InAssemblies narrows a Step to the code of some assemblies.
func InAssemblies(assemblies []AssemblyID) Filter {
	encoded := args{11}.int(len(assemblies))
	for _, id := range assemblies {
		encoded = encoded.int(int(id))
	}
	return Filter{encoded}
}

// Named narrows TypeLoad to some types, spelled as "Acme.Shop/Cart".
func Named(types []string) Filter {
	encoded := args{13}.int(len(types))
	for _, name := range types {
		encoded = encoded.text(name)
	}
	return Filter{encoded}
}

// Request is a standing request for events.
type Request struct {
	Kind EventKind
	ID   RequestID
}

// Notify asks for events that leave the program running.
func (c *Conn) Notify(kind EventKind) (Request, error) { return c.request(kind, suspendNone, nil) }

// SuspendOn asks for events that suspend every thread.
func (c *Conn) SuspendOn(kind EventKind, filters ...Filter) (Request, error) {
	return c.request(kind, suspendAll, filters)
}

func (c *Conn) request(kind EventKind, policy byte, filters []Filter) (Request, error) {
	body := args{byte(kind), policy, byte(len(filters))}
	for _, filter := range filters {
		body = append(body, filter.encoded...)
	}
	id, err := ask(c, requestSet, body, readID[RequestID])
	return Request{kind, id}, err
}

// Clear withdraws requests, and passes over zero ones. Events that are on their way still arrive.
func (c *Conn) Clear(requests ...Request) (err error) {
	for _, request := range requests {
		if request.ID != 0 && err == nil {
			err = c.call(requestClear, args{byte(request.Kind)}.int(int(request.ID))).end()
		}
	}
	return err
}
