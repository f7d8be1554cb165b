package locks

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/mono/callstack"
)

const requestClass = "System.Net.HttpWebRequest"

// requestWait says what a thread in an HttpWebRequest waits for, if that is not yet the server. The request is
// started by a task of the pool, and is then queued until its ServicePoint has a connection for it.
func (rd *reading) requestWait(w *waiter) model.FrameRole {
	frames := w.stack.Frames
	if !slices.ContainsFunc([]string{"GetResponse", "GetRequestStream"}, func(method string) bool { return callstack.AnyRuns(frames, requestClass, method) }) {
		return ""
	}
	requests := slices.DeleteFunc(rd.instancesIn(frames, requestClass, func(class, _ string) bool { return class == requestClass }), func(request mem.Addr) bool {
		return rd.object(request).ref("webResponse").addr != 0 // a leftover of an earlier call
	})
	if len(requests) != 1 {
		return ""
	}
	request, role := rd.object(requests[0]), model.RoleAwaitsPool
	switch operation := request.ref("currentOperation"); {
	case operation.addr == 0:
	case operation.ref("<Connection>k__BackingField").addr != 0:
		return ""
	case request.ref("servicePoint").ref("<Scheduler>k__BackingField").lacksConnections():
		role = model.RoleAwaitsConnection
	}
	if request.Err() != nil {
		return ""
	}
	return role
}

// lacksConnections reports whether a ServicePointScheduler has all that it may, and all are in use.
func (o object) lacksConnections() bool {
	return o.int("currentConnections") >= o.int("connectionLimit") && o.ref("idleConnections").int("count") == 0
}
