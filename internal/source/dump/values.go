package dump

import (
	"context"

	"corewalk/internal/model"
	"corewalk/internal/source"
)

// Browse implements source.Source.
func (s *Source) Browse(context.Context, source.Request) (*model.Snapshot, source.Browser, error) {
	return nil, nil, lacks("the values of variables")
}

// Places implements source.Source.
func (s *Source) Places(context.Context, []source.Location, source.PlaceOptions) ([]model.Place, []model.Gap, error) {
	return nil, nil, lacks("memory")
}
