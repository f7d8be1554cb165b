package disasm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/model"
	"corewalk/internal/outfile"
)

// SaveResources writes each embedded resource to a file of its name in dir,
// where an assembler looks for it. It returns those that it could not write.
func SaveResources(ctx context.Context, img *cil.Image, dir string, replace bool) (gaps []model.Gap, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	r := img.BoundedReader()
	for t := range r.Tokens(cil.TableManifestResource) {
		resource := r.Resource(t)
		if !resource.Embedded() {
			continue
		}
		data, err := img.ResourceData(resource)
		if !r.Spend(len(data)) {
			return gaps, r.Err()
		}
		if err = errors.Join(r.TakeErr(), err); err != nil {
			err = model.WithFix(err, model.FixDamagedFile)
		} else {
			err = saveResource(ctx, dir, resource.Name, data, replace)
		}
		if errors.Is(err, fs.ErrExist) {
			return gaps, fmt.Errorf("%s already exists; add --force to replace it", filepath.Join(dir, resource.Name))
		} else if err != nil {
			gaps = append(gaps, model.Gap{What: "resource " + resource.Name, Why: err})
		}
	}
	return gaps, nil
}

func saveResource(ctx context.Context, dir, name string, data []byte, replace bool) error {
	// The assembly chooses the name, so it may not choose the folder or plant a hidden file.
	if !filepath.IsLocal(name) || strings.ContainsAny(name, `/\`) || strings.HasPrefix(name, ".") {
		return model.Because("its name is not a plain file name", "extract it with a tool that lets you choose the name")
	}
	err := outfile.Write(ctx, filepath.Join(dir, name), replace, func(file *os.File) error {
		_, err := file.Write(data)
		return err
	})
	if err != nil {
		return model.WithFix(err, "name a new folder that can be written, on a disk with room")
	}
	return nil
}
