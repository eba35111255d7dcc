//! Finds the ruled tables among a page's lines.

use hayro::kurbo::{Point, Rect};

/// Lines that come this near, in points, touch.
const NEAR: f64 = 2.0;
/// More lines than this are a drawing.
const MAX_RULES: usize = 20_000;

/// The edges of its columns and of its rows.
pub struct Grid {
    xs: Vec<f64>,
    ys: Vec<f64>,
}

impl Grid {
    pub fn size(&self) -> (usize, usize) {
        (self.ys.len() - 1, self.xs.len() - 1)
    }

    /// The row and the column of a point inside.
    pub fn cell_at(&self, point: Point) -> Option<(usize, usize)> {
        let between = |edges: &[f64], at| {
            edges.partition_point(|&edge| edge <= at).checked_sub(1).filter(|&index| index + 1 < edges.len())
        };
        between(&self.ys, point.y).zip(between(&self.xs, point.x))
    }
}

pub fn find(rules: &[Rect]) -> Vec<Grid> {
    if rules.len() > MAX_RULES {
        return Vec::new();
    }
    let mut rules = rules.to_vec();
    rules.sort_by(|one, other| one.y0.total_cmp(&other.y0));
    let mut groups: Vec<(Rect, Vec<Rect>)> = Vec::new();
    for rule in rules {
        let (mut bounds, mut members) = (rule, vec![rule]);
        for (other, mut theirs) in groups.extract_if(.., |(other, _)| other.inflate(NEAR, NEAR).overlaps(rule)) {
            bounds = bounds.union(other);
            theirs.append(&mut members);
            members = theirs;
        }
        groups.push((bounds, members));
    }
    groups.into_iter().filter_map(|(bounds, rules)| grid_of(bounds, &rules)).collect()
}

fn grid_of(bounds: Rect, rules: &[Rect]) -> Option<Grid> {
    let edges = |mut all: Vec<f64>| {
        all.sort_by(f64::total_cmp);
        all.dedup_by(|next, kept| *next - *kept < 2.0 * NEAR);
        Some(all).filter(|edges| edges.len() > 2)
    };
    let vertical = rules.iter().filter(|rule| rule.height() > 3.0 * NEAR).map(|rule| rule.center().x);
    let horizontal = rules.iter().filter(|rule| rule.width() > 3.0 * NEAR).map(|rule| rule.center().y);
    let xs = edges(vertical.chain([bounds.x0, bounds.x1]).collect())?;
    Some(Grid { xs, ys: edges(horizontal.chain([bounds.y0, bounds.y1]).collect())? })
}
