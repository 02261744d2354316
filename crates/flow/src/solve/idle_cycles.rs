//! Removing flow that circles at no cost, such as round a loop without samples.

use super::Price;
use crate::groups::Groups;
use crate::network::Network;

/// A depth-first search over the free arcs, which drains each cycle that it closes.
pub(super) fn cancel(network: &Network, prices: &[Price], flows: &mut [i64]) {
    let is_free = |&(_, arc): &(u32, u32)| prices[arc as usize] == Price::default();
    let tails = network.ends.iter().map(|&(tail, _)| tail as u32);
    let free = Groups::new(network.nodes, tails.zip(0..).filter(is_free));
    // How many of each node's arcs are known to be on no cycle.
    let mut cleared = vec![0; network.nodes];
    let mut place_on_path = vec![None; network.nodes];
    let mut path: Vec<(usize, usize)> = Vec::new();
    for start in 0..network.nodes {
        let mut node = start;
        loop {
            let retreat_to = if let Some(place) = place_on_path[node] {
                let cycle: &[(usize, usize)] = &path[place..];
                let least = cycle.iter().map(|&(_, arc)| flows[arc]).min().unwrap_or(0);
                cycle.iter().for_each(|&(_, arc)| flows[arc] -= least);
                place + cycle.iter().take_while(|&&(_, arc)| flows[arc] > 0).count()
            } else if let Some(&arc) = free.of(node).get(cleared[node]) {
                if flows[arc as usize] == 0 {
                    cleared[node] += 1;
                } else {
                    place_on_path[node] = Some(path.len());
                    path.push((node, arc as usize));
                    node = network.ends[arc as usize].1;
                }
                continue;
            } else if let Some(&(previous, _)) = path.last() {
                cleared[previous] += 1;
                path.len() - 1
            } else {
                break;
            };
            node = path[retreat_to].0;
            for (left, _) in path.drain(retreat_to..) {
                place_on_path[left] = None;
            }
        }
    }
}
