package unpack

import (
	"os"
	"runtime"
)

// ScratchFolder returns the folder in which cores are unpacked.
func ScratchFolder() string {
	// On Linux /tmp is often held in memory, and too small for a core.
	if info, err := os.Stat("/var/tmp"); runtime.GOOS == "linux" && os.Getenv("TMPDIR") == "" && err == nil && info.IsDir() {
		return "/var/tmp"
	}
	return os.TempDir()
}
