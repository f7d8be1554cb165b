package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"corewalk/internal/report"
)

// The headings under which the help text lists commands.
const (
	groupTarget   = "target"
	groupSave     = "save"
	groupAssembly = "assembly"
	groupDebug    = "debug"
)

// NewCommand returns the tree of commands.
func NewCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := bindTriage(&cobra.Command{
		Use:   "corewalk TARGET",
		Short: "Tell what happened to a HotSpot JVM or Mono, from a core, a heap dump, a crash log or a running process",
		Long: `Tell what happened to a HotSpot JVM or Mono, from a core, a heap dump, a crash log or a running process.

TARGET is a core file, a pack, an HPROF heap dump, a crash log or a process id.
With no command, corewalk runs triage on it.
The exit code is 0 for a whole answer, 3 for one with gaps, 1 for none and 2 for wrong usage.`,
		Example: `  corewalk core.4711
  corewalk java_pid4711.hprof
  corewalk hs_err_pid4711.log
  corewalk 4711
  corewalk stacks core.4711 --format json`,
		Version:                    version(),
		SilenceErrors:              true,
		SilenceUsage:               true,
		SuggestionsMinimumDistance: 2,
		ValidArgsFunction:          completeFirstWord,
	})
	root.Args = cobra.MatchAll(checkMistypedCommand, root.Args)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedName() == "json" && cmd.Flags().Lookup("format") != nil {
			return fmt.Errorf("%w; use --format json", err)
		}
		if cmd == root { // the flag may be right, and the command before it wrong
			return cmp.Or(checkMistypedCommand(cmd, cmd.Flags().Args()), err)
		}
		return err
	})
	root.AddGroup(
		&cobra.Group{ID: groupTarget, Title: "Ask about a core, a pack, a heap dump, a log or a process:"},
		&cobra.Group{ID: groupSave, Title: "Save and share:"},
		&cobra.Group{ID: groupAssembly, Title: "Assemblies and symbol files:"},
		&cobra.Group{ID: groupDebug, Title: "Debug:"},
	)
	root.SetVersionTemplate("corewalk {{.Version}}\n")
	root.AddCommand(commands()...)
	configureBuiltins(root)
	return root
}

// checkMistypedCommand tells a wrong command from a missing file. A command is a bare word that
// resembles a real one, or has operands after it.
func checkMistypedCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || strings.ContainsAny(args[0], `./\0123456789`) || args[0] == "-" || args[0] == "" {
		return nil
	}
	if _, err := os.Lstat(args[0]); err == nil {
		return nil
	}
	if similar := similarCommands(cmd, args[0]); len(similar) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %s?", args[0], strings.Join(similar, " or "))
	}
	if len(args) > 1 || cmd.Flags().Changed("pid") {
		return fmt.Errorf("unknown command %q", args[0])
	}
	return nil
}

// similarCommands lists what a word may have meant. A subcommand of exactly that name, such
// as "heap leaks" for "leaks", is the only suggestion.
func similarCommands(root *cobra.Command, word string) []string {
	similar := root.SuggestionsFor(word)
	for _, parent := range root.Commands() {
		if parent.GroupID == "" { // one of cobra's own
			continue
		}
		for _, child := range parent.Commands() {
			name := parent.Name() + " " + child.Name()
			if strings.EqualFold(child.Name(), word) {
				return []string{name}
			}
			if strings.HasPrefix(child.Name(), strings.ToLower(word)) {
				similar = append(similar, name)
			}
		}
	}
	return similar
}

// configureBuiltins makes the commands that cobra supplies behave as ours do: each has an example,
// and an unknown operand is wrong usage.
func configureBuiltins(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  corewalk help stacks"
			cmd.Args = func(_ *cobra.Command, args []string) error {
				found, rest, _ := root.Find(args)
				return cobra.NoArgs(found, rest)
			}
		case "completion":
			cmd.Example = "  source <(corewalk completion bash)"
			for _, shell := range cmd.Commands() {
				shell.Example = "  " + shell.CommandPath() + " > corewalk." + shell.Name()
			}
		}
		if cmd.HasSubCommands() && !cmd.Runnable() { // cobra would print help, and call that success
			cmd.Args = cobra.NoArgs
			names := strings.Join(report.Each(cmd.Commands(), (*cobra.Command).Name), ", ")
			cmd.RunE = func(*cobra.Command, []string) error { return usagef("name one of %s", names) }
		}
	}
}

// completeFirstWord offers files where a command could stand too. A shell completes files by itself
// only when it is offered nothing, and "co" is the start of both "completion" and "core".
func completeFirstWord(root *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	hasPrefix := func(cmd *cobra.Command) bool { return strings.HasPrefix(cmd.Name(), typed) }
	if typed == "" || len(args) > 0 || root.Flags().NFlag() > 0 || !slices.ContainsFunc(root.Commands(), hasPrefix) {
		return nil, cobra.ShellCompDirectiveDefault
	}
	var files []cobra.Completion
	entries, _ := os.ReadDir(".") // a folder that can't be listed has nothing to offer
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, typed) {
			files = append(files, name)
		}
	}
	return files, cobra.ShellCompDirectiveDefault
}

// release is set by the linker in a build that make dist makes.
var release string

// version tells the build, such as "0.1.0 (commit 1a2b3c4d5e6f, go1.26.0, linux/amd64)".
func version() string {
	name, facts := release, []string{runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		if name == "" && info.Main.Version != "(devel)" {
			name = strings.TrimPrefix(info.Main.Version, "v")
		}
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				facts = append([]string{fmt.Sprintf("commit %.12s", setting.Value)}, facts...)
			}
		}
	}
	return cmp.Or(name, "devel") + " (" + strings.Join(facts, ", ") + ")"
}
