// Package disasm prints an assembly in ILAsm syntax (ECMA-335, partition II).
//
// It needs no referenced assembly. What can't be read becomes a comment in
// place and a gap, and everything else still prints. Where assemblers differ,
// the output keeps to what both Mono's and Microsoft's accept.
package disasm

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"sync"

	"corewalk/internal/cil"
	"corewalk/internal/cil/sym"
	"corewalk/internal/guard"
	"corewalk/internal/model"
)

// Options choose what is printed. With neither Types nor Methods, that is the whole assembly.
type Options struct {
	// Types are printed whole, with the types nested in them.
	Types []cil.Token
	// Methods are printed inside the headers of their types.
	Methods []cil.Token
	// Symbols, if set, give source lines and the names of locals.
	Symbols sym.File
}

// A module holds what all printers of one assembly share.
type module struct {
	img     *cil.Image
	symbols sym.File
	// wanted is nil without a filter. Otherwise it holds the types and methods to print:
	// true for one that prints whole, false for a type that only surrounds such a one.
	wanted map[cil.Token]bool

	topLevel      []cil.Token
	nested        map[cil.Token][]cil.Token
	dataOwners    map[cil.RVA]cil.Token // the first of the fields that share an address
	dataAddresses []cil.RVA             // ascending
	aliases       map[cil.Token]string  // for assembly references that share a name
	vtEntries     map[cil.Token]vtEntry
	valueTypes    func() map[cil.Token]bool
	operands      operandCache
}

// Write prints img to out, and returns what could not be read.
func Write(ctx context.Context, out io.Writer, img *cil.Image, options Options) ([]model.Gap, error) {
	m := &module{img: img, symbols: options.Symbols, operands: newOperandCache(img)}
	m.valueTypes = sync.OnceValue(func() map[cil.Token]bool { return findValueTypes(img) })
	r := img.BoundedReader() // its errors come up again where the rows are printed
	m.indexNesting(r)
	m.indexData(r)
	m.indexFixups(r)
	m.indexAliases(r)
	m.applyFilter(r, options)
	var parts []part
	if m.wanted == nil {
		parts = append(parts, newPart((*printer).manifest))
	}
	for types := range slices.Chunk(m.topLevel, typesPerPart) {
		parts = append(parts, newPart(func(p *printer) {
			for _, t := range types {
				p.class(t, m.wanted == nil)
			}
		}))
	}
	return m.run(ctx, out, parts)
}

func (m *module) indexNesting(r *cil.Reader) {
	m.nested = map[cil.Token][]cil.Token{}
	for t := range r.Tokens(cil.TableTypeDef) {
		// A type whose nesting is damaged prints at the top, where it is reported.
		if outer, ok := r.Enclosing(t); ok && outer != cil.GlobalType && hasRoot(r, t) {
			m.nested[outer] = append(m.nested[outer], t)
		} else {
			m.topLevel = append(m.topLevel, t)
		}
	}
}

func (m *module) indexData(r *cil.Reader) {
	m.dataOwners = map[cil.RVA]cil.Token{}
	for t := range r.Tokens(cil.TableFieldRVA) {
		row := r.Row(cil.TableFieldRVA, t)
		address := cil.RVA(row.U32())
		m.dataOwners[address] = cmp.Or(m.dataOwners[address], row.Token())
	}
	m.dataAddresses = slices.Sorted(maps.Keys(m.dataOwners))
}

func (m *module) indexAliases(r *cil.Reader) {
	m.aliases = map[cil.Token]string{}
	seen := map[string]bool{}
	for t := range r.Tokens(cil.TableAssemblyRef) {
		name := r.Name(t)
		if seen[name] {
			m.aliases[t] = fmt.Sprintf("%s_%d", name, t.Row())
		}
		seen[name] = true
	}
}

func (m *module) applyFilter(r *cil.Reader, options Options) {
	if len(options.Types)+len(options.Methods) > 0 {
		m.wanted = map[cil.Token]bool{}
	}
	for _, t := range options.Types {
		m.want(r, t, t)
	}
	for _, method := range options.Methods {
		m.want(r, method, r.Owner(method))
	}
}

// hasRoot reports whether the types that enclose t lead to a top-level one.
func hasRoot(r *cil.Reader, t cil.Token) bool {
	for range cil.MaxNesting {
		outer, nested := r.Enclosing(t)
		if !nested {
			return r.Has(t)
		}
		t = outer
	}
	return false
}

// want chooses a type or method to print whole, and the headers of the types from around outwards.
func (m *module) want(r *cil.Reader, whole, around cil.Token) {
	for ok := true; ok; around, ok = r.Enclosing(around) {
		if _, known := m.wanted[around]; known {
			break
		}
		m.wanted[around] = false
	}
	m.wanted[whole] = true
}

// A part is a stretch of the output. Workers print parts side by side, and the
// writer takes them in order; the channel's size bounds what waits in memory.
type part struct {
	print func(*printer)
	text  chan chunk
}

type chunk struct {
	text []byte
	gaps []model.Gap
}

func newPart(show func(*printer)) part { return part{show, make(chan chunk, chunksPerPart)} }

const (
	typesPerPart  = 8 // fewer are not worth handing to a worker
	chunksPerPart = 16
	maxWorkers    = 8
	maxGaps       = 100
)

// run has workers print the parts, and writes their text in order.
func (m *module) run(ctx context.Context, out io.Writer, parts []part) (gaps []model.Gap, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	var workers guard.Group
	defer workers.Wait()
	defer cancel(nil)

	count := min(runtime.GOMAXPROCS(0), maxWorkers)
	queue := make(chan part, 8*count) // its size bounds the parts that are started, but not yet written
	defer close(queue)
	spare := make(chan []byte, cap(queue)*chunksPerPart)
	for range count {
		p := &printer{module: m, r: m.img.BoundedReader(), ctx: ctx, spare: spare}
		workers.Go(func() {
			// The loop below waits for this worker's text, so it must hear of a failure.
			if err := guard.Run(func() error { return p.work(queue) }); err != nil {
				cancel(err)
			}
		})
	}

	lost, queued := 0, 0
	for written := 0; written < len(parts) && ctx.Err() == nil; {
		for ; queued < min(written+cap(queue), len(parts)); queued++ {
			queue <- parts[queued]
		}
		select {
		case <-ctx.Done():
		case c, more := <-parts[written].text:
			if !more {
				written++
				continue
			}
			if _, err := out.Write(c.text); err != nil {
				return gaps, err
			}
			lost += len(c.gaps)
			gaps = append(gaps, c.gaps[:min(len(c.gaps), maxGaps-len(gaps))]...)
			select {
			case spare <- c.text[:0]:
			default:
			}
		}
	}
	if lost > len(gaps) {
		why := model.Because("each is marked "+damageMark+" in the output", model.FixDamagedFile)
		gaps = append(gaps, model.Gap{What: fmt.Sprintf("%d more places", lost-len(gaps)), Why: why})
	}
	return gaps, context.Cause(ctx)
}

// work prints parts until the queue is closed.
func (p *printer) work(queue <-chan part) error {
	for part := range queue {
		p.sink = part.text
		part.print(p)
		p.flush()
		if p.r.Exhausted() {
			return cil.ErrTooCostly
		}
		close(p.sink)
	}
	return nil
}
