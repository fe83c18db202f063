#include "clock/fit.h"

#include <math.h>
#include <sys/param.h>

#include "mpi/exchange.h"

enum {
    MAX_PAIRED = 256, // points from which the first slope is taken
    LEAST_KEPT = 5    // of a series, so that a wrong one among them is outvoted
};

// Relative to the first sample, so that a double holds it.
struct point {
    double time, offset, round_trip;
    uint32_t series;
    double smoothed, weight;
};

struct points {
    VECTOR(struct point) each;
};

struct line {
    double offset, drift;
};

bool clock_point_is_sane(struct clock_point point)
{
    const int64_t limit = INT64_C(1) << 60;
    return point.time >= 0 && point.time < limit && point.offset > -limit && point.offset < limit &&
           point.round_trip >= 0 && point.round_trip < limit;
}

struct clock_pair *clock_pairs_get(struct clock_pairs *pairs, uint64_t clock, uint64_t other)
{
    uint32_t index = map_intern(&pairs->index, (uint32_t)clock, hash_pair(clock, other),
                                (uint32_t)pairs->each.count);
    if (index == pairs->each.count)
        *VECTOR_ADD(&pairs->each) = (struct clock_pair){clock, other, EXCHANGE_WINDOW};
    return &pairs->each.items[index];
}

void clock_pairs_drop(struct clock_pairs *pairs)
{
    VECTOR_EACH(pair, &pairs->each)
        VECTOR_FREE(&pair->samples);
    VECTOR_FREE(&pairs->each);
    map_drop(&pairs->index);
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

// Reorders them.
static double median(double *values, size_t count)
{
    vector_sort(values, count, sizeof *values, by_value);
    return count ? (values[count / 2] + values[(count - 1) / 2]) / 2 : 0;
}

static int by_round_trip(const void *left, const void *right)
{
    const struct point *a = left, *b = right;
    return a->series != b->series ? COMPARE(a->series, b->series)
                                  : COMPARE(a->round_trip, b->round_trip);
}

static int by_time(const void *left, const void *right)
{
    const struct point *a = left, *b = right;
    return a->series != b->series ? COMPARE(a->series, b->series) : COMPARE(a->time, b->time);
}

static size_t series_end(const struct points *points, size_t start)
{
    size_t end = start;
    while (end < points->each.count &&
           points->each.items[end].series == points->each.items[start].series)
        end++;
    return end;
}

// A slow trip was probably slow one way only, which shifts its offset.
static void keep_quickest(struct points *points)
{
    VECTOR_SORT(&points->each, by_round_trip);
    struct point *items = points->each.items;
    size_t kept = 0;
    for (size_t start = 0, end; start < points->each.count; start = end) {
        end = series_end(points, start);
        double limit = 2 * items[start].round_trip;
        for (size_t i = start; i < end; i++)
            if (items[i].round_trip <= limit || i - start < MAX((end - start) / 4, LEAST_KEPT))
                items[kept++] = items[i];
    }
    points->each.count = kept;
    VECTOR_SORT(&points->each, by_time);
}

// The median slope between distant points, which outliers cannot move.
static double guess_drift(const struct points *points, double span)
{
    size_t step = points->each.count / MAX_PAIRED + 1;
    VECTOR(double) slopes = {0};
    for (size_t i = 0; i < points->each.count; i += step) {
        for (size_t j = 0; j < points->each.count; j += step) {
            const struct point *a = &points->each.items[i], *b = &points->each.items[j];
            if (b->time - a->time > span / 2)
                *VECTOR_ADD(&slopes) = (b->offset - a->offset) / (b->time - a->time);
        }
    }
    double drift = median(slopes.items, slopes.count);
    VECTOR_FREE(&slopes);
    return drift;
}

// Each becomes the median of the last `window`. The drift is taken out first, or that would lag.
static void smooth(struct point *series, size_t count, size_t window, double drift)
{
    SCOPED_FREE double *values = NEW_ARRAY(double, count);
    window = MIN(window, count);
    for (size_t i = 0; i < count; i++) {
        const struct point *first = series + MAX(i + 1, window) - window;
        for (size_t j = 0; j < window; j++)
            values[j] = first[j].offset - drift * first[j].time;
        series[i].smoothed = median(values, window);
    }
    for (size_t i = 0; i < count; i++)
        values[i] = series[i].offset - drift * series[i].time;
    double middle = median(values, count);
    for (struct point *point = series; point < series + count; point++) {
        if (fabs(point->smoothed - middle) > point->round_trip) // outliers came in a bunch
            point->smoothed = middle;
        point->smoothed += drift * point->time;
        point->weight = 1 / ((point->round_trip + 1) * (point->round_trip + 1));
    }
}

static struct line fit_line(const struct points *points, bool with_drift)
{
    double weight = 0, time = 0, offset = 0, spread = 0, together = 0;
    VECTOR_EACH(point, &points->each) {
        weight += point->weight;
        time += point->weight * point->time;
        offset += point->weight * point->smoothed;
    }
    time /= weight;
    offset /= weight;
    VECTOR_EACH(point, &points->each) {
        spread += point->weight * (point->time - time) * (point->time - time);
        together += point->weight * (point->time - time) * (point->smoothed - offset);
    }
    double drift = with_drift && spread > 0 ? together / spread : 0;
    return (struct line){offset - drift * time, drift};
}

// A reading is within half its round trip of the truth. Medians allow for some that are not.
static double find_error(const struct points *points, struct line line)
{
    SCOPED_FREE double *bounds = NEW_ARRAY(double, points->each.count);
    double error = 0;
    for (size_t start = 0, end; start < points->each.count; start = end) {
        end = series_end(points, start);
        for (size_t i = start; i < end; i++) {
            const struct point *point = &points->each.items[i];
            bounds[i] = point->round_trip / 2 +
                        fabs(point->offset - (line.offset + line.drift * point->time));
        }
        error = fmax(error, median(bounds + start, end - start));
    }
    return error;
}

static struct line smooth_and_fit(struct points *points, size_t window, double span)
{
    double drift = span > 0 ? guess_drift(points, span) : 0;
    for (size_t start = 0, end; start < points->each.count; start = end) {
        end = series_end(points, start);
        smooth(points->each.items + start, end - start, window, drift);
    }
    return fit_line(points, span > 0);
}

struct clock_line clock_fit(const struct clock_pair *pair, int64_t from, int64_t to)
{
    struct clock_point origin = pair->samples.items[0].point;
    struct points points = {0};
    VECTOR_EACH(sample, &pair->samples)
        *VECTOR_ADD(&points.each) =
            (struct point){(double)(sample->point.time - origin.time),
                           (double)(sample->point.offset - origin.offset),
                           (double)sample->point.round_trip, sample->series};
    keep_quickest(&points);
    double first = INFINITY, last = -INFINITY;
    VECTOR_EACH(point, &points.each) {
        first = fmin(first, point->time);
        last = fmax(last, point->time);
    }
    struct line line = smooth_and_fit(&points, pair->window, last - first);
    double error = find_error(&points, line), doubt = 2 * error / (last - first);
    if (!(doubt < CLOCK_MAX_DRIFT && fabs(line.drift) < 0.5)) { // too brief to tell the drift
        line = smooth_and_fit(&points, pair->window, 0);
        error = find_error(&points, line);
        doubt = CLOCK_MAX_DRIFT;
    }
    VECTOR_FREE(&points.each);
    double beyond = fmax(first - (double)(from - origin.time), (double)(to - origin.time) - last);
    return (struct clock_line){origin.time, origin.offset + llround(line.offset), line.drift,
                               error + doubt * fmax(beyond, 0)};
}
