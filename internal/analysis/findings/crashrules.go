package findings

// crashRules lists the rules that explain a crash, with the deepest cause first. They run only if there is one.
func crashRules() []rule {
	return []rule{
		signalHandlerLost,
		nativeMemoryExhausted,
		gaveUp,
		heapCorrupted,
		brokenThreads,
		callbackFreed,
		interopMisuse,
		symbolUnresolved,
		mappedFile,
		memoryFreed,
		libraryUnloaded,
		badAddress,
		illegalInstruction,
		straySignal,
		forbiddenCall,
		floatTrap,
		crashedInExit,
	}
}
