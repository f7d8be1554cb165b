// Setup installs the runtimes that the tests use, so that no test spends its time on a download.
// One that can't be had is named, and is an error only with CI=true.
package main

import (
	"fmt"
	"os"

	"golang.org/x/sync/errgroup"

	"corewalk/internal/testbed"
)

func main() {
	var installs errgroup.Group
	installs.SetLimit(3)
	for _, name := range testbed.Names() {
		installs.Go(func() error {
			_, err := testbed.Install(name)
			if err != nil {
				fmt.Fprintf(os.Stderr, "%s will be skipped: %v\n", name, err)
				return err
			}
			fmt.Println(name, "is ready")
			return nil
		})
	}
	if installs.Wait() != nil && os.Getenv("CI") == "true" {
		os.Exit(1)
	}
}
