package cli

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

// addMemory gives the flag --memory to a command that may build the graph of a heap.
func (f *targetFlags) addMemory(cmd *cobra.Command) {
	cmd.Flags().Var(&f.memory, "memory", "analyze the heap in about `SIZE` of memory, such as 512M or 2G, and in temporary files beyond that")
}

// memorySize is a flag's value.
type memorySize struct {
	typed string
	bytes int64
}

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d*)?|\.\d+) ?(?:([kmgt])i?)?b?$`)

// Set takes every unit as a power of 1024, as the JVM and corewalk's own output do.
func (m *memorySize) Set(text string) error {
	const least, most = 1 << 20, 1 << 60
	match := sizePattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if match == nil {
		return errors.New("give a size such as 512M or 1.5G")
	}
	bytes, _ := strconv.ParseFloat(match[1], 64) // it is infinite if out of range
	if unit := match[2]; unit != "" {
		bytes *= float64(int64(1) << (10 * (strings.Index("kmgt", unit) + 1)))
	}
	if bytes < least {
		return errors.New("that is less than 1 MB; give a size with its unit, such as 512M or 1.5G")
	}
	*m = memorySize{text, int64(min(bytes, most))}
	return nil
}

func (m *memorySize) String() string { return m.typed }

func (*memorySize) Type() string { return "size" }
