package prompt

import "os"

// offer writes to a pipe, and returns what it did not write.
func offer(pipe *os.File, data []byte) []byte {
	n, _ := pipe.Write(data)
	return data[n:]
}

// reclaim leaves what was typed ahead to the program.
func reclaim(*os.File) []byte { return nil }
