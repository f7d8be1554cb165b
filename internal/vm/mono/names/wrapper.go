package names

import "strconv"

// Wrapper is the kind of a method that the runtime generated. The numbers are those of
// MonoWrapperType, which Mono has frozen.
type Wrapper uint8

// The kinds of wrapper.
const (
	NoWrapper Wrapper = iota
	DelegateInvoke
	DelegateBeginInvoke
	DelegateEndInvoke
	RuntimeInvoke
	NativeToManaged
	ManagedToNative
	ManagedToManaged
	RemotingInvoke
	RemotingInvokeWithCheck
	CrossDomainInvoke
	CrossDomainDispatch
	LoadField
	StoreField
	Synchronized
	DynamicMethod
	CastClass
	ProxyIsInstance
	StoreElement
	Unbox
	LoadFieldAddress
	WriteBarrier
	OtherWrapper
	COMInvoke
	COMInterop
	Allocator
)

// String returns the name that Mono's traces use, or nothing for an ordinary method.
func (w Wrapper) String() string {
	known := [...]string{
		"", "delegate-invoke", "delegate-begin-invoke", "delegate-end-invoke", "runtime-invoke",
		"native-to-managed", "managed-to-native", "managed-to-managed", "remoting-invoke",
		"remoting-invoke-with-check", "xdomain-invoke", "xdomain-dispatch", "ldfld", "stfld", "synchronized",
		"dynamic-method", "castclass", "proxy_isinst", "stelemref", "unbox", "ldflda", "write-barrier", "other",
		"cominterop-invoke", "cominterop", "alloc",
	}
	if int(w) < len(known) {
		return known[w]
	}
	return "wrapper " + strconv.Itoa(int(w))
}
