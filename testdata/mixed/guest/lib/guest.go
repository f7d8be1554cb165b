// A library whose callers stay in it, each in another way.
package main

// void rest(void), visit(void), arrive(void);
import "C"

//go:noinline
func deepen(depth int) {
	var room [256]byte
	if depth > 0 {
		deepen(depth - 1 + int(room[depth%len(room)]))
	}
}

//go:noinline
func waitForever() {
	C.arrive()
	select {}
}

//go:noinline
func worker() { C.visit() }

//export Enter
func Enter(way C.int) {
	switch way {
	case 0: // in a goroutine that is parked
		waitForever()
	case 1: // in C, after the goroutine's stack has moved
		deepen(500)
		C.rest()
	case 2: // in a callback from C
		C.visit()
	case 3: // on a thread of Go's own
		go worker()
	}
}

func main() {}
