//! Reads the TOML of a content file, and names the line of any mistake.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;
use warstep_engine::{Num, num, ratio};

use super::{Content, Kind, KindId, Mining, Shape, Weapon};
use crate::{FileError, TICK_HZ};

const MAX_BYTES: usize = 1 << 20;
const MAX_KINDS: usize = 200;

/// Numbers are read from the file's own digits, so that no float comes between.
type Number = Spanned<IgnoredAny>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    rules: RulesTable,
    kind: Vec<KindTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RulesTable {
    starting_ore: Number,
    starting_workers: Number,
    supply_limit: Number,
    ore_in_a_field: Number,
    chase: Number,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KindTable {
    name: Spanned<String>,
    #[serde(default)]
    about: String,
    shape: Shape,
    key: Option<char>,
    made_by: Option<Spanned<String>>,
    needs: Option<Spanned<String>>,
    cost: Number,
    supply: Option<Number>,
    gives_supply: Option<Number>,
    build_time: Number,
    health: Number,
    armour: String,
    sight: Number,
    radius: Option<Number>,
    speed: Option<Number>,
    size: Option<Number>,
    #[serde(default)]
    is_base: bool,
    mining: Option<MiningTable>,
    weapon: Option<WeaponTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MiningTable {
    load: Number,
    time: Number,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WeaponTable {
    damage: Number,
    range: Number,
    min_range: Option<Number>,
    reload: Number,
    shot_speed: Number,
    splash: Option<Number>,
    #[serde(default)]
    bonus: BTreeMap<String, Number>,
}

pub(super) fn parse(text: &str) -> Result<Content, FileError> {
    if text.len() > MAX_BYTES {
        return Err(FileError::whole("a content file can be at most 1 MiB"));
    }
    let file: File = toml::from_str(text)
        .map_err(|error| mistake(text, error.span().unwrap_or(0..0), error.message()))?;
    if file.kind.len() > MAX_KINDS {
        return Err(FileError::whole(format!("there can be at most {MAX_KINDS} kinds")));
    }
    let reader = Reader { text, tables: &file.kind };
    let kinds = file.kind.iter().map(|table| reader.kind(table)).collect::<Result<Vec<_>, _>>()?;
    let first = |what: &str, is_it: fn(&Kind) -> bool| match kinds.iter().position(is_it) {
        Some(index) => Ok(KindId(index as u8)),
        None => Err(FileError::whole(format!("one kind must have `{what}`"))),
    };
    let rules = &file.rules;
    Ok(Content {
        starting_ore: reader.whole(&rules.starting_ore, 0..=30_000)?.into(),
        starting_workers: reader.whole(&rules.starting_workers, 0..=100)?.into(),
        supply_limit: reader.whole(&rules.supply_limit, 1..=30_000)?.into(),
        ore_in_a_field: reader.whole(&rules.ore_in_a_field, 1..=30_000)?.into(),
        chase: reader.number(&rules.chase, num(0)..=num(100))?,
        base: first("is_base = true", |kind| kind.is_base)?,
        worker: first("mining", |kind| kind.mining.is_some())?,
        kinds,
    })
}

fn mistake(text: &str, span: Range<usize>, cause: impl Into<String>) -> FileError {
    FileError::at(text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1, cause)
}

struct Reader<'a> {
    text: &'a str,
    tables: &'a [KindTable],
}

impl Reader<'_> {
    fn kind(&self, table: &KindTable) -> Result<Kind, FileError> {
        let name = table.name.get_ref();
        let refuse =
            |cause: &str| Err(mistake(self.text, table.name.span(), format!("{name:?} {cause}")));
        if self.tables.iter().filter(|other| other.name.get_ref() == name).count() > 1 {
            return refuse("is the name of two kinds");
        }
        let (size, radius, speed) = match (&table.size, &table.radius, &table.speed) {
            (Some(size), None, None) if table.mining.is_none() => {
                let size = self.whole(size, 1..=8)?;
                (size as u8, ratio(size.into(), 2), num(0))
            }
            (None, Some(radius), Some(speed)) if !table.is_base => (
                0,
                self.number(radius, ratio(1, 4)..=ratio(3, 4))?,
                self.number(speed, ratio(1, 2)..=num(7))? / TICK_HZ,
            ),
            _ => {
                return refuse(
                    "must be a building (`size`, and perhaps `is_base`) or a unit (`radius` and `speed`, and perhaps `mining`)",
                );
            }
        };
        let made_by = self.reference(&table.made_by, |maker| match size {
            0 => maker.size.is_none().then_some("a unit is made by a building"),
            _ => maker.mining.is_none().then_some("a building is made by a unit that mines"),
        })?;
        let amount =
            |number: &Option<Number>| number.as_ref().map_or(Ok(0), |n| self.whole(n, 0..=1000));
        Ok(Kind {
            name: name.clone(),
            about: table.about.clone(),
            shape: table.shape,
            key: table.key,
            made_by,
            needs: self.reference(&table.needs, |it| {
                it.size.is_none().then_some("only a building can be needed")
            })?,
            cost: self.whole(&table.cost, 0..=30_000)?.into(),
            supply: amount(&table.supply)?.into(),
            gives_supply: amount(&table.gives_supply)?.into(),
            build_ticks: self.ticks(&table.build_time)?.into(),
            health: self.whole(&table.health, 1..=30_000)?,
            armour: table.armour.clone(),
            sight: self.number(&table.sight, num(1)..=num(15))?,
            radius,
            speed,
            size,
            is_base: table.is_base,
            mining: table.mining.as_ref().map(|mining| self.mining(mining)).transpose()?,
            weapon: table.weapon.as_ref().map(|weapon| self.weapon(weapon)).transpose()?,
        })
    }

    fn mining(&self, table: &MiningTable) -> Result<Mining, FileError> {
        Ok(Mining { load: self.whole(&table.load, 1..=1000)?, ticks: self.ticks(&table.time)? })
    }

    fn weapon(&self, table: &WeaponTable) -> Result<Weapon, FileError> {
        let damage = self.whole(&table.damage, 0..=30_000)?;
        let mut damage_by_kind = vec![damage; self.tables.len()];
        for (armour, number) in &table.bonus {
            let bonus = self.whole(number, 0..=30_000)?;
            if self.tables.iter().all(|kind| &kind.armour != armour) {
                return Err(mistake(
                    self.text,
                    number.span(),
                    format!("no kind has {armour:?} armour"),
                ));
            }
            let hit = damage_by_kind
                .iter_mut()
                .zip(self.tables)
                .filter(|(_, kind)| &kind.armour == armour);
            hit.for_each(|(damage, _)| *damage += bonus);
        }
        let range = self.number(&table.range, ratio(3, 4)..=num(15))?;
        let up_to = |number: &Option<Number>, most| {
            number.as_ref().map_or(Ok(num(0)), |n| self.number(n, num(0)..=most))
        };
        Ok(Weapon {
            damage,
            range,
            min_range: up_to(&table.min_range, range)?,
            reload_ticks: self.ticks(&table.reload)?,
            shot_speed: self.number(&table.shot_speed, num(2)..=num(1000))? / TICK_HZ,
            splash: up_to(&table.splash, num(8))?,
            damage_by_kind,
        })
    }

    /// Looks up a kind by name. `objection` says why that kind will not do.
    fn reference(
        &self,
        name: &Option<Spanned<String>>,
        objection: impl Fn(&KindTable) -> Option<&'static str>,
    ) -> Result<Option<KindId>, FileError> {
        let Some(name) = name else { return Ok(None) };
        let refuse =
            |cause: &str| mistake(self.text, name.span(), format!("{:?}: {cause}", name.get_ref()));
        let index = self.tables.iter().position(|kind| kind.name.get_ref() == name.get_ref());
        let index = index.ok_or_else(|| refuse("no kind has that name"))?;
        objection(&self.tables[index])
            .map_or(Ok(Some(KindId(index as u8))), |cause| Err(refuse(cause)))
    }

    fn number(&self, number: &Number, allowed: RangeInclusive<Num>) -> Result<Num, FileError> {
        let written = &self.text[number.span()];
        let value = written.replace('_', "").parse().ok().filter(|value| allowed.contains(value));
        value.ok_or_else(|| {
            let cause = format!(
                "expected a number from {} to {}, found {written}",
                allowed.start(),
                allowed.end()
            );
            mistake(self.text, number.span(), cause)
        })
    }

    fn whole(&self, number: &Number, allowed: RangeInclusive<i32>) -> Result<u16, FileError> {
        let value = self.number(number, num(*allowed.start())..=num(*allowed.end()))?;
        if value.round() != value {
            return Err(mistake(
                self.text,
                number.span(),
                format!("expected a whole number, found {value}"),
            ));
        }
        Ok(value.to_num())
    }

    fn ticks(&self, seconds: &Number) -> Result<u16, FileError> {
        Ok((self.number(seconds, ratio(1, TICK_HZ)..=num(1200))? * TICK_HZ).round().to_num())
    }
}
