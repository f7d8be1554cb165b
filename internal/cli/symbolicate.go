package cli

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"corewalk/internal/cil/files"
	"corewalk/internal/cil/symbolicate"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

func symbolicateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "symbolicate [TRACE]",
		GroupID: groupAssembly,
		Short:   "Add files and lines to a Mono stack trace or crash report",
		Long: `Add files and lines to a Mono stack trace, or to a mono_crash.*.json report.

TRACE is a file, or standard input if it is absent or "-". It may be a whole log: other text passes
through unchanged. Assemblies and symbols are found by identity, in build folders and .msym folders
alike. Without --symbols, those beside the trace are used, or for standard input those in this folder.`,
		Example: `  corewalk symbolicate crash.txt --symbols bin/Release
  adb logcat | corewalk symbolicate --symbols Shop.apk.mSYM
  corewalk symbolicate mono_crash.4f2a.0.json --symbols builds/`,
		Args: cobra.MaximumNArgs(1),
	}
	folders := addAssemblyFolders(cmd, "assemblies and symbol files")
	output := addFormat(cmd, (*text.Printer).CrashReport)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in, traceFolder := cmd.InOrStdin(), "."
		if len(args) == 1 && args[0] != "-" {
			file, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			in, traceFolder = file, filepath.Dir(args[0])
		} else if term.IsTerminal(int(os.Stdin.Fd())) {
			cmd.PrintErrln("Paste the trace, and end it with Ctrl-D.")
		}
		trace := bufio.NewReader(in)
		if err := refuseBinary(trace); err != nil {
			return err
		}
		if len(*folders) == 0 {
			*folders = files.Nearby(traceFolder)
		}
		set, err := files.NewSet(*folders...)
		if err != nil {
			return err
		}
		defer set.Close()
		return runSymbolicate(cmd, symbolicate.New(set), trace, output)
	}
	return cmd
}

// refuseBinary stops the files that get mistaken for a trace, which would pass through whole. It goes by
// their first bytes, since a log too can hold zeros and bytes that are no text.
func refuseBinary(in *bufio.Reader) error {
	_, _ = in.Peek(1) // waits for the first bytes; an error comes up again when they are read
	start, _ := in.Peek(in.Buffered())
	for _, kind := range []struct {
		magics       []string
		what, remedy string
	}{
		{[]string{"\x7fELF"}, "a core or a native binary", "for the stacks of a core, see corewalk stacks"},
		{[]string{"PK\x03\x04"}, "a pack or a zip archive", "for the stacks of a pack, see corewalk stacks"},
		{[]string{"JAVA PROFILE "}, "a heap dump", "for its stacks, see corewalk stacks"},
		{[]string{"MZ\x90\x00", "BSJB\x01", "\x14\xa6\x7f\xfd"}, "an assembly or its symbol file", "name its folder with --symbols"},
		{[]string{"\x1f\x8b", "\x28\xb5\x2f\xfd", "\xfd7zXZ", "\x04\x22\x4d\x18"}, "compressed", "unpack a log first; for the stacks of a core, see corewalk stacks"},
	} {
		for _, magic := range kind.magics {
			if bytes.HasPrefix(start, []byte(magic)) {
				return fmt.Errorf("the input is %s, not a trace in text: %s", kind.what, kind.remedy)
			}
		}
	}
	return nil
}

func runSymbolicate(cmd *cobra.Command, s *symbolicate.Symbolicator, in io.Reader, output *formatFlag[*report.Symbolicated]) error {
	crash, trace, err := symbolicate.Read(in)
	var answer report.Symbolicated
	switch {
	case err != nil:
		return err
	case crash != nil:
		answer.Threads = s.Crash(crash)
	case output.chosen == "json":
		var annotated strings.Builder
		collect := func(frame report.TraceFrame) { answer.Frames = append(answer.Frames, frame) }
		if err := s.Trace(trace, symbolicate.Output{Writer: &annotated, Escape: text.Escape, Frame: collect}); err != nil {
			return err
		}
		answer.Text = annotated.String()
	default:
		out := cmd.OutOrStdout()
		if isTerminal(out) {
			out = escapingWriter{out}
		}
		found := false
		if err := s.Trace(trace, symbolicate.Output{Writer: out, Escape: text.Escape, Frame: func(report.TraceFrame) { found = true }}); err != nil {
			return err
		}
		return finishOnStderr(cmd, traceHeader(s, found))
	}
	answer.Header = traceHeader(s, crash != nil || len(answer.Frames) > 0)
	return output.print(cmd, &answer)
}

// traceHeader says so if the input only passed through, which would otherwise look like success.
func traceHeader(s *symbolicate.Symbolicator, foundFrames bool) report.Header {
	header := report.NewHeader(s.Gaps())
	if !foundFrames {
		header.Warnings = []string{"the input has no frame of Mono's that lacks its line; a trace in base64 must be decoded first"}
	}
	return header
}

// escapingWriter keeps the text that passes through from controlling a terminal.
type escapingWriter struct{ io.Writer }

func (w escapingWriter) Write(data []byte) (int, error) {
	_, err := io.WriteString(w.Writer, text.EscapeLines(string(data)))
	return len(data), err
}
