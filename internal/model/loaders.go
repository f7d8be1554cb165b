package model

// LoaderUse is what the fields of a class loader say of it.
type LoaderUse struct {
	State LoaderState
	// Origin is the first file or folder from which it loads, and Application a short name for that. Both may be empty.
	Origin, Application string
}

// LoaderState says whether a program still wants a class loader.
type LoaderState uint8

// The states of a class loader. Only a server that manages its loaders marks them as running or stopped.
const (
	LoaderUnmarked LoaderState = iota
	LoaderClosed
	LoaderRunning
	LoaderStopped
)

// LeakCause is a well-known way to keep a class loader alive.
type LeakCause struct {
	// What completes "kept by", and Fix says how to end it.
	What, Fix string
}
