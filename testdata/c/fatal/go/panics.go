// Ways in which Go ends its process, as a library or as a program.
package main

/*
static int *volatile nowhere;
static void stamp(void) { *nowhere = 1; }
*/
import "C"

import (
	"os"
	"runtime/debug"
	"sync"
	"unsafe"
)

type crate struct{ id, weight int }

type refusal struct{ reason string }

func (r *refusal) Error() string { return "refused: " + r.reason }

type code int

var (
	missing *crate
	shelf   = 41
	stock   = []int{1, 2, 3}
)

func weightOf(c *crate) int { return c.weight } // @go-nil

//go:noinline
func weigh() int { return weightOf(missing) + 1 }

//go:noinline
func wild() int { return *(*int)(unsafe.Pointer(uintptr(shelf) << 32)) }

//go:noinline
func fail(value any) { panic(value) } // @go-fail

//go:noinline
func pick() int { return stock[shelf] } // @go-index

//go:noinline
func twice() {
	defer fail("second")
	shelf = pick()
}

//go:noinline
func unlock() { new(sync.Mutex).Unlock() } // @go-unlock

//go:noinline
func scribble(counts map[int]int) {
	for i := 0; ; i++ {
		counts[i&1023] = i // @go-map
	}
}

//go:noinline
func descend(depth int) int { return descend(depth+1) + 1 }

//go:noinline
func recovered() {
	defer func() { _ = recover() }()
	shelf = weigh()
}

//export provoke
func provoke(way *C.char) { run(C.GoString(way)) }

func run(way string) {
	recovered()
	switch way {
	case "nil":
		shelf = weigh()
	case "wild":
		shelf = wild()
	case "string":
		fail("the depot is " + way)
	case "error":
		fail(&refusal{"no " + way})
	case "number":
		fail(code(-shelf))
	case "struct":
		fail(crate{1, shelf})
	case "index":
		shelf = pick()
	case "twice":
		twice()
	case "goroutine":
		go pick()
		select {}
	case "unlock":
		unlock()
	case "map":
		counts := map[int]int{}
		go scribble(counts)
		scribble(counts)
	case "overflow":
		debug.SetMaxStack(1 << 16)
		descend(0)
	case "c":
		C.stamp()
	}
	os.Exit(1)
}

func main() { run(os.Args[1]) }
