package process

import (
	"errors"
	"fmt"
	"strings"

	"corewalk/internal/model"
)

// FileGaps lists what the modules' files have left out or uncertain in the lookups so far.
func (p *Process) FileGaps() (gaps []model.Gap) {
	for _, module := range p.Modules {
		if m, ok := module.Tables.(*elfModule); ok && m.lostLines() != nil {
			why := model.WithFix(m.lostLines(), "get all the debug files of this build, and name their folder with --symbols")
			gaps = append(gaps, model.Gap{What: "lines or inlined calls in " + module.Name, Why: why})
		}
		if m, ok := module.Tables.(*elfModule); ok && m.binary.peek().passedOver != nil && !hasDWARF(m.debug.get().elf) {
			why := model.WithFix(m.binary.peek().passedOver, "name the folder of the build that ran with --symbols")
			gaps = append(gaps, model.Gap{What: "the lines in " + module.Name, Why: why})
		}
	}
	for _, why := range []error{errOnlyLayout, errReplaced} {
		if names := p.unproven(why); names != "" {
			gaps = append(gaps, model.Gap{What: "certainty of the names and lines in " + names, Why: why})
		}
	}
	return gaps
}

// FileWarnings names the copies of files from which the lookups so far took names or lines without proof.
func (p *Process) FileWarnings() []string {
	if names := p.unproven(errOnlyCopy); names != "" {
		return []string{fmt.Sprintf("The names and lines in %s may be those of another build: %v.", names, errOnlyCopy)}
	}
	return p.PackedWarnings
}

// unproven lists some of the modules whose files are unproven for one reason.
func (p *Process) unproven(why error) string {
	const most = 3
	var names []string
	for _, module := range p.Modules {
		// A copy matters only once it has named something. Most AOT images have no build id, and name nothing.
		if m, ok := module.Tables.(*elfModule); ok && errors.Is(m.binary.peek().unproven, why) && (m.hasNamed.Load() || !errors.Is(why, errOnlyCopy)) {
			names = append(names, module.Name)
		}
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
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
