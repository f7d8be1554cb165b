package process

import (
	"fmt"
	"strings"

	"corewalk/internal/model"
)

// FileGaps lists what the modules' files have left out or uncertain in the lookups so far. Ask it last.
func (p *Process) FileGaps() (gaps []model.Gap) {
	unproven := map[Proof][]string{}
	for _, module := range p.Modules {
		m, ok := module.Tables.(*elfModule)
		if !ok {
			continue
		}
		if binary := m.binary.peek(); binary.doubtful {
			unproven[binary.proof] = append(unproven[binary.proof], module.Name)
		}
		if err := m.lostLines(); err != nil {
			gaps = append(gaps, model.Gap{
				What: "lines or inlined calls in " + module.Name,
				Why:  model.WithFix(err, "get all the debug files of this build, and name their folder with --symbols"),
			})
		}
	}
	if names := unproven[ProofLayout]; names != nil {
		gaps = append(gaps, model.Gap{
			What: "certainty of the names and lines in " + someNames(names),
			Why:  model.Because("the core holds no page to compare, so files were matched by their sizes alone, and may be of another build", "check by other means that the files which corewalk modules lists are those that ran"),
		})
	}
	if names := unproven[ProofContents]; names != nil {
		gaps = append(gaps, model.Gap{
			What: "certainty of the names and lines in " + someNames(names),
			Why:  model.Because("the file was replaced after the process loaded it, and the core holds neither a build id nor the code to compare it with", "name the folder of the build that ran with --symbols, and link with -Wl,--build-id from now on"),
		})
	}
	return gaps
}

func (m *elfModule) lostLines() error {
	table := m.lines.peek()
	if table == nil {
		return nil
	}
	m.linesMutex.Lock()
	defer m.linesMutex.Unlock()
	return table.Lost()
}

func someNames(names []string) string {
	const most = 3
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
