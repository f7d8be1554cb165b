package cli

import "github.com/spf13/cobra"

// commands lists every command, in the order of the help text.
func commands() []*cobra.Command {
	return []*cobra.Command{
		// Questions about a core, a pack or a process.
		triageCommand(),
		stacksCommand(),
		locksCommand(),
		frameCommand(),
		whatCommand(),
		methodsCommand(),
		classCommand(),
		modulesCommand(),
		vmCommand(),
		heapCommand(),
		exploreCommand(),
		memoryCommand(),
		groupCommand(),

		// Files made from a target.
		captureCommand(),
		packCommand(),
		reportCommand(),

		// Assemblies and symbol files.
		ilCommand(),
		checkCommand(),
		linesCommand(),
		symbolsCommand(),
		symbolicateCommand(),

		// Debuggers.
		debugCommand(),
		dapCommand(),
	}
}
