// Corewalk tells what happened to a HotSpot JVM or Mono, from a core, a heap dump, a crash log or a running process.
package main

import (
	"os"

	"corewalk/internal/cli"
)

func main() { os.Exit(cli.Main()) }
