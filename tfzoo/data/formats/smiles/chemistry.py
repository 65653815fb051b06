"""Molecules as graphs, through RDKit."""

import contextlib
import dataclasses
import functools
import importlib
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import _compat, graphs
from tfzoo.data.splits import Split
from tfzoo.errors import InputError
from tfzoo.graphs.batching import cut_into_graphs

# Exports store it: a change to the columns below must raise it.
FORMAT_VERSION = 2
# Version 2 adds this node feature: R, S and isotope. It is apart from the states, so that one
# graph serves the models of both versions.
ISOMER = "isomer"
# RDKit's ring perception and canonical order take far more than linear time.
MAX_CHARACTERS = 5_000
_MAX_CIP_STEPS = 100_000

_SYMBOLS = "H Li B C N O F Na Mg Al Si P S Cl K Ca Fe Cu Zn As Se Br Sn I"
_ELEMENT = {symbol: number for number, symbol in enumerate(_SYMBOLS.split())}
# RDKit's numbers for sp, sp2 and sp3; for single, double, triple and aromatic; for Z and E.
_ORBITALS = {2: 0, 3: 1, 4: 2}
_BOND_TYPE = {1: 0, 2: 1, 3: 2, 12: 3}
_STEREO = {2: 0, 3: 1}

# How many columns each code of `_atom` and `_bond` sets one of. A code outside sets none.
_ATOM_WIDTHS = (len(_ELEMENT) + 1, 6, 5, 5, 4, 1, 1, 1, 4)
_BOND_WIDTHS = (4, 2, 1, 1)


@dataclasses.dataclass(frozen=True)
class Molecules:
    """What `read_smiles` makes of some strings.

    Attributes:
      graph: The molecules that could be parsed, merged. Each bond is an edge in both directions.
      is_parsed: For each string.
      scaffolds: For each molecule of `graph`, if they were asked for.
    """

    graph: tfgnn.GraphTensor
    is_parsed: np.ndarray
    scaffolds: list[str]


def rdkit(module: str) -> Any:
    """A module of the optional dependency."""
    try:
        return importlib.import_module(f"rdkit.{module}")
    except ImportError as error:
        raise InputError(
            "Reading SMILES needs RDKit: pip install rdkit, or tfzoo's `chem` extra."
        ) from error


def read_smiles(
    smiles: Iterable[str], *, scaffolds: bool = False, version: int = FORMAT_VERSION
) -> Molecules:
    """Heavy atoms with 56 columns each and 3 in `ISOMER`, and bonds with 8.

    Atoms have their element, degree, charge, hydrogens, hybridisation and smallest ring, whether
    they are aromatic, in a ring or a marked stereocentre, and their parts of four additive
    descriptors. Bonds have their type, E or Z, and whether they are conjugated or in a ring. None
    of these depends on how the string orders the atoms.

    Args:
      smiles: The strings.
      scaffolds: Whether to find each molecule's Murcko scaffold.
      version: Of the features. The first has no `ISOMER`.
    """
    chem = rdkit("Chem")
    murcko = rdkit("Chem.Scaffolds.MurckoScaffold")
    descriptors = rdkit("Chem.rdMolDescriptors")
    options = chem.SmilesParserParams()
    # Or else "CC O" would be read as ethane, named O.
    options.parseName = False
    atoms = []
    shares = []
    bonds = []
    is_parsed = []
    cores = []
    isomers = []
    with rdkit("rdBase").BlockLogs():
        for text in map(str.strip, [smiles] if isinstance(smiles, str) else smiles):
            is_readable = 0 < len(text) <= MAX_CHARACTERS and text.isascii()
            molecule = chem.MolFromSmiles(text, options) if is_readable else None
            is_parsed.append(molecule is not None)
            if molecule is None:
                continue
            # Several times faster than iterating over GetAtoms().
            each_atom = map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms()))
            each_bond = map(molecule.GetBondWithIdx, range(molecule.GetNumBonds()))
            codes = map(functools.partial(_atom, molecule.GetRingInfo()), each_atom)
            atoms.append(np.array(list(codes), np.int8).reshape(-1, len(_ATOM_WIDTHS)))
            shares.append(_shares(molecule, descriptors))
            bonds.append(np.array(list(map(_bond, each_bond)), np.int16).reshape(-1, 6))
            if scaffolds:
                cores.append(murcko.MurckoScaffoldSmiles(mol=molecule, includeChirality=False))
            isomers.append(_isomer(molecule, text if version > 1 else ""))
    if not atoms:
        raise InputError(f"RDKit can parse none of the {len(is_parsed):,} SMILES strings.")
    graph = _merged(atoms, shares, bonds)
    if version > 1:
        isomer = tf.constant(np.concatenate(isomers), tf.float32)
        graph = graphs.with_features(graph, {graphs.NODES: {ISOMER: isomer}})
    return Molecules(graph, np.array(is_parsed), cores)


def from_smiles(smiles: str | Sequence[str]) -> tfgnn.GraphTensor:
    """One molecule, or several merged, as a model trained on SMILES takes them.

    Args:
      smiles: One string or several.

    Example:
      >>> tfzoo.data.from_smiles(["CCO", "c1ccccc1"]).node_sets["nodes"].sizes.numpy().tolist()
      [3, 6]
    """
    smiles = [smiles] if isinstance(smiles, str) else list(smiles)
    molecules = read_smiles(smiles)
    if not molecules.is_parsed.all():
        at = molecules.is_parsed.argmin()
        raise InputError(f"RDKit cannot parse SMILES number {at}, {smiles[at][:60]!r}.")
    return molecules.graph


def _atom(rings: Any, atom: Any) -> tuple[int, ...]:
    return (
        _ELEMENT.get(atom.GetSymbol(), len(_ELEMENT)),
        min(atom.GetDegree(), 5),
        min(max(atom.GetFormalCharge(), -2), 2) + 2,
        min(atom.GetTotalNumHs(), 4),
        _ORBITALS.get(atom.GetHybridization(), 3),
        atom.GetIsAromatic() - 1,
        atom.IsInRing() - 1,
        bool(atom.GetChiralTag()) - 1,
        min(rings.MinAtomRingSize(atom.GetIdx()), 7) - 3,
    )


def _shares(molecule: Any, descriptors: Any) -> np.ndarray:
    """Each atom's part of logP, refractivity, polar surface and surface, in units near one."""
    crippen, *surfaces = _compat.atom_contributions(descriptors, molecule)
    columns = (np.reshape(crippen, (-1, 2)), *surfaces)
    return (np.column_stack(columns) / (0.5, 5, 20, 10)).astype(np.float32)


def _isomer(molecule: Any, text: str) -> np.ndarray:
    """`[atoms, 3]`: R and S by the CIP rules, and an isotope. It relabels the molecule's bonds."""
    found = np.zeros([molecule.GetNumAtoms(), 3], np.float32)
    if "@" in text:
        # A centre that would take longer to rank stays a marked one without a side.
        with contextlib.suppress(RuntimeError):
            rdkit("Chem.rdCIPLabeler").AssignCIPLabels(
                molecule, maxRecursiveIterations=_MAX_CIP_STEPS
            )
    if "@" in text or re.search(r"\[\d", text):
        for number, atom in enumerate(molecule.GetAtoms()):
            side = atom.GetProp("_CIPCode").upper() if atom.HasProp("_CIPCode") else ""
            found[number] = side == "R", side == "S", atom.GetIsotope() > 0
    return found


def _bond(bond: Any) -> tuple[int, ...]:
    return (
        bond.GetBeginAtomIdx(),
        bond.GetEndAtomIdx(),
        _BOND_TYPE.get(bond.GetBondType(), -1),
        _STEREO.get(bond.GetStereo(), -1),
        bond.GetIsConjugated() - 1,
        bond.IsInRing() - 1,
    )


def _one_hot(codes: np.ndarray, widths: Sequence[int]) -> tf.Tensor:
    columns = [
        code[:, None] == np.arange(width) for code, width in zip(codes.T, widths, strict=True)
    ]
    return tf.cast(np.hstack(columns), tf.float32)


def _merged(
    atoms: list[np.ndarray], shares: list[np.ndarray], bonds: list[np.ndarray]
) -> tfgnn.GraphTensor:
    atom_counts, bond_counts = (np.array(list(map(len, each)), np.int32) for each in (atoms, bonds))
    listed = np.concatenate(bonds)
    ends = listed[:, :2] + np.repeat(atom_counts.cumsum() - atom_counts, bond_counts)[:, None]
    whole = graphs.graph(
        tf.concat([_one_hot(np.concatenate(atoms), _ATOM_WIDTHS), np.concatenate(shares)], axis=1),
        ends.ravel(),
        ends[:, ::-1].ravel(),
        edge_features=_one_hot(listed[:, 2:].repeat(2, axis=0), _BOND_WIDTHS),
    )
    return cut_into_graphs(whole, atom_counts)


def scaffold_split(rows: np.ndarray, scaffolds: Sequence[str]) -> Split:
    """80 / 10 / 10 % with no scaffold in two parts, in DeepChem's order.

    The commonest scaffolds come first, and of equally common ones that which starts later. Each
    goes to the first part that has room, so the rarest are the test.

    Args:
      rows: The molecules' numbers.
      scaffolds: One for each of `rows`.
    """
    groups: dict[str, list[int]] = {}
    for row, scaffold in zip(rows, scaffolds, strict=True):
        groups.setdefault(scaffold, []).append(row)
    train: list[int] = []
    validation: list[int] = []
    test: list[int] = []
    for group in sorted(groups.values(), key=lambda group: (len(group), group[0]), reverse=True):
        if 10 * (len(train) + len(group)) <= 8 * len(rows):
            train += group
        elif 10 * (len(train) + len(validation) + len(group)) <= 9 * len(rows):
            validation += group
        else:
            test += group
    if not (validation and test) or len(train) < len(rows) / 2:
        raise InputError(
            f"These {len(rows):,} molecules have {len(groups)} scaffolds, which cannot be split "
            "80 / 10 / 10 %. Give --split=random, or a column."
        )
    return Split(*map(np.sort, (train, validation, test)))
